"""Apply the checks to a program while it runs, without editing it."""

from numbers import Integral

from wellfed._language import say

from ._watch import Watch


def watch(steps: int = 20) -> Watch:
    """In a `with` block, check the losses, transformers models and loaders that the code uses.

    Each of them gets every rule for its first `steps` steps. After that, only what prevents an
    assert remains. A label or id that would assert raises `CheckError`. Any other finding is
    printed once, and the code goes on. `report` holds them all.

    >>> import torch
    >>> with watch() as watched:
    ...     probabilities = torch.eye(3).softmax(1)
    ...     loss = torch.nn.CrossEntropyLoss()(probabilities, torch.tensor([0, 1, 2]))
    >>> [finding.code for finding in watched.report.findings]
    ['outputs-not-logits']
    """
    if isinstance(steps, bool) or not isinstance(steps, Integral) or steps < 1:
        message = say(
            "steps must be an integer, 1 or more, not {value!r}. Write: with wf.watch():",
            value=steps,
        )
        raise ValueError(message)
    return Watch(int(steps))
