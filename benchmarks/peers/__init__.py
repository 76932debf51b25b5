"""The service beside firthmodels, fastglm, logistf and brglm2. Run it with `make benchmark`."""
