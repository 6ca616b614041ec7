"""What `facelatch doctor` checks. Nothing here opens the door or saves a frame."""
