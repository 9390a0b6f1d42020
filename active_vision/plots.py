"""The figures of the reports, each drawn on a Matplotlib `ax` that you pass."""

from active_vision.report.run_figures import plot_residuals, plot_steps
from active_vision.report.sphere_figure import plot_sphere
from active_vision.report.sweep_figures import plot_dimensions, plot_policies

__all__ = ["plot_dimensions", "plot_policies", "plot_residuals", "plot_sphere", "plot_steps"]
