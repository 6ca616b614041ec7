"""The members' own pages, and the console's pages about them."""
