"""How well a model tells members from strangers. Scores are saved before anything is drawn."""
