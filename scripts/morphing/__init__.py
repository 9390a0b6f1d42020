"""The networks that morph and judge morphs: their scenes, layers and fitting. They need PyTorch."""
