"""From a signature to a verdict: who it is most like, and whether it is them."""
