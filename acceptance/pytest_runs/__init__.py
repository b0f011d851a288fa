"""The working part of the pytest plugin. It is imported only by a suite that declares `Runs`."""
