"""The built-in plugins. They use only `advisor.plugin`, and are found through entry points like any others."""
