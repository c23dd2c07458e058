"""`wellfed fetch`: download the course's models."""

from wellfed import _hub
from wellfed._language import say
from wellfed.course._errors import CourseError
from wellfed.runtime import setup


def fetch() -> None:
    setup()
    import transformers

    for name, loaders in _hub.MODELS.items():
        print(say("Fetching {name}", name=name), flush=True)
        try:
            # Loading them fetches exactly the files that a lesson asks for, and proves them whole.
            for loader in loaders:
                getattr(transformers, loader).from_pretrained(name)
        except Exception as error:
            message = say(
                "Could not fetch {name}: {error}\n\nCheck the network, and run this again: "
                "finished files are kept. Where huggingface.co is blocked, set HF_ENDPOINT to a "
                "mirror, as docs/troubleshooting.md shows.",
                name=name,
                error=error,
            )
            raise CourseError(message) from error
    print(say("The models are cached. The course now runs without a network."))
