"""The deck's own words. deck.js reads them from the notebook's metadata, and shows them as text."""

from wellfed._language import say


def words() -> dict[str, str]:
    return {
        "menu": say("Menu (M)"),
        "nextKeys": say("Space, →, PageDown"),
        "next": say("next step; runs the cell"),
        "previousKeys": say("Shift+Space, ←, PageUp"),
        "previous": say("previous step"),
        "skipKeys": say("↓, ↑"),
        "skip": say("next or previous slide"),
        "runAgain": say("run the cell again"),
        "foldCode": say("show or fold the code"),
        "openNotes": say("speaker's notes"),
        "fullScreen": say("full screen"),
        "leave": say("leave a cell, or this menu"),
        "interrupt": say("Interrupt the cell"),
        "restart": say("Restart the kernel"),
        "notes": say("Notes"),
        "running": say("Running…"),
        # These keep their placeholders, for deck.js to fill in.
        "runningSeveral": say("Running {count} cells…", count="{count}"),
        "setupFailed": say("The set-up raised {error}", error="{error}"),
        "slideFailed": say("Slide {number} raised {error}", number="{number}", error="{error}"),
    }
