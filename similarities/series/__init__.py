"""Dissimilarities between time series."""

from similarities.series.defaults import default_measures
from similarities.series.elastic import DTW, MSM
from similarities.series.summaries import IntervalQuantiles

__all__ = ["DTW", "MSM", "IntervalQuantiles", "default_measures"]
