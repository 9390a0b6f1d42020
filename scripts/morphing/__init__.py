"""The network that morphs: its scenes, its layers and its fitting. They need PyTorch."""
