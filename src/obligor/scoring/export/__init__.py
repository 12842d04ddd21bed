"""A saved model as SQL, as ONNX and as a workbook."""
