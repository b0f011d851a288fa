"""The judge. It reads only the history, so a saved run can be judged again with no target."""
