from tenure.testing.conformance import ProviderConformance


class TestInfoblox(ProviderConformance):
    pass
