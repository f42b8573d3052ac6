from tests.support.shop import shop, store  # noqa: F401
