from importlib.util import find_spec

import wellfed as wf

wf.setup()

# tests/cuda also runs on machines that have only torch, transformers and pytest.
pytest_plugins = ["tools.strict_nbval"] if find_spec("nbval") and find_spec("jupytext") else []

if find_spec("hypothesis"):
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    settings.load_profile("seeded")
