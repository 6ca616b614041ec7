"""From a face to a verdict: who it is most like, and whether it is them."""
