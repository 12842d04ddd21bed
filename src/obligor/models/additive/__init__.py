"""Models that are a sum in log-odds, which gives exact reasons, SQL and ONNX."""
