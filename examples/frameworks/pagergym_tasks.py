from pagergym.adapters.verifiers import PagergymEnv, PagergymHarness, PagergymTaskset

__all__ = ["PagergymEnv", "PagergymHarness", "PagergymTaskset"]
