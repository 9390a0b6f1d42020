"""From a turntable's views to posed, masked pictures that reconstruction tools open."""

from active_vision.export.folder import Export, export_views

__all__ = ["Export", "export_views"]
