"""An SVM, boosters and networks on German and Taiwan credit, with and without SMOTE."""
