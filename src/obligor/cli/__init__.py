"""From arguments to one api call to the terminal."""
