from hypothesis import settings

pytest_plugins = ["sixgate.gateway.testing.fixtures", "tests.llama"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")
