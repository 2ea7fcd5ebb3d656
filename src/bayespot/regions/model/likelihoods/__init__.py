"""The two likelihoods, each as a sum of one term per site."""
