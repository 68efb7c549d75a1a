"""The report: charts as Vega-Lite, and the page around them."""
