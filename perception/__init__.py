"""From images to percepts."""
