"""What every lesson needs from its kernel: quiet libraries, and errors shown on purpose."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

from wellfed._language import say, use
from wellfed._messages import one_line

_FRAMEWORKS = ("torch", "tensorflow")
_QUIET_LOGS = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_SYMLINKS_WARNING": "1",
    # With tokenizer threads running, a forked DataLoader worker can deadlock.
    "TOKENIZERS_PARALLELISM": "false",
}
_QUIET_WARNINGS = (  # not a message
    "IProgress not found",
    # Colab warns that there is no Hugging Face token. No lesson needs one.
    r"\s*The secret `HF_TOKEN` does not exist",
)


def setup(*frameworks: str, lang: str | None = None) -> None:
    """Quiet the libraries' logs, load the named frameworks, and keep TensorFlow off the GPU.

    Call it before importing them. It sets no seed, and keeps any log level that you have set.
    With "torch", it turns to the course's cached models if the Hugging Face Hub does not answer.

    `lang` is "en", "zh-CN" or "zh-TW": the language of verdicts, findings and pictures from now
    on. They are in English until a call names another.

    >>> setup("torch")
    """
    if lang is not None:
        use(lang)
    for name in frameworks:
        if name not in _FRAMEWORKS:
            raise ValueError(
                say('setup() takes "torch", "tensorflow" or both, not {name!r}.', name=name)
            )
        if find_spec(name) is None:
            message = say(
                "This lesson needs {name}, and this kernel does not have it. Start JupyterLab "
                "with `python run.py lab`, or run `pip install .` in the course's folder.",
                name=name,
            )
            raise ModuleNotFoundError(message, name=name)
    for variable, value in _QUIET_LOGS.items():
        os.environ.setdefault(variable, value)
    for message in _QUIET_WARNINGS:
        warnings.filterwarnings("ignore", message=message)
    if _PrivateTensorFlowSymbols not in sys.meta_path:
        sys.meta_path.insert(0, _PrivateTensorFlowSymbols)
    if "torch" in frameworks:
        from wellfed._hub import use_cache_when_offline

        use_cache_when_offline()
        import_module("torch")
    if "tensorflow" in frameworks:
        _load_tensorflow_on_cpu()


class _PrivateTensorFlowSymbols:
    """An import hook that hides one module, which TensorFlow 2.20 and 2.21 ship by mistake.

    With it, they share their C++ symbols with every library that loads later. Triton then calls
    TensorFlow's LLVM, and crashes Python at PyTorch's first optimizer, and PyTorch calls
    TensorFlow's CUDA stubs. Without it, they load as TensorFlow 2.22 does.
    """

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "tensorflow.python.pywrap_dlopen_global_flags":
            raise ModuleNotFoundError(name, name=name)


def _load_tensorflow_on_cpu() -> None:
    with _native_stderr_muted():
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
        try:
            # CUDA_VISIBLE_DEVICES would hide the GPU from PyTorch as well.
            tf.config.set_visible_devices([], "GPU")
            return
        except RuntimeError:
            pass
    message = say(
        "TensorFlow has already taken the GPU's memory. To free it, restart the kernel and "
        "call wf.setup() before any other TensorFlow code."
    )
    warnings.warn(message, stacklevel=3)


@contextmanager
def _native_stderr_muted() -> Iterator[None]:
    """TensorFlow's C++ writes a few lines before it reads its log level."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def raises(error_type: type[BaseException] | tuple[type[BaseException], ...]) -> Iterator[None]:
    """Show an intended error on one line and carry on. Fail if that error does not come.

    >>> with raises(ZeroDivisionError):
    ...     1 / 0
    Raised ZeroDivisionError: division by zero
    """
    expected = error_type if isinstance(error_type, tuple) else (error_type,)
    if not all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in expected):
        raise TypeError(
            say(
                "raises() takes an error's class, such as ValueError, not {given!r}.",
                given=error_type,
            )
        )
    try:
        yield
    except expected as error:
        if isinstance(error, KeyboardInterrupt) and KeyboardInterrupt not in expected:
            raise
        print(say("Raised {error}", error=one_line(error)))
    else:
        raise AssertionError(
            say(
                "Expected {names}, but nothing was raised. "
                "If you have mended the code, take it out of `with wf.raises(...)`.",
                names=say(" or ").join(kind.__name__ for kind in expected),
            )
        )
