"""What each door should hold, and which doors have confirmed it."""
