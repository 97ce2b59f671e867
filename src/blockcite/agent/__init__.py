"""The planners: the model loop and the model-free playbook."""
