"""Where robots live when they are not real."""
