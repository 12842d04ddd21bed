"""A 1-D convolutional network whose features feed an SVM, a forest and a tree."""
