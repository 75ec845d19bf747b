"""The systems that are not networks: SVM-HMM and Gaussian mixtures."""
