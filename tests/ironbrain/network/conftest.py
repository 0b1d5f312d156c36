from tests.ironbrain.network.outside import outside  # noqa: F401
