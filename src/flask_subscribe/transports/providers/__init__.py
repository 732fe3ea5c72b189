"""Providers' HTTP APIs. Each provider is one module with a subclass of `base.Provider`."""
