from tests.support.shop import shop, store

__all__ = ["shop", "store"]
