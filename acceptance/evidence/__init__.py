"""What a run saw. Scenarios write it, checks read it, and nothing in it is a judgement."""
