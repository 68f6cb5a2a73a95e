"""Failures whose messages are written for the engineer who caused them."""


class ModelError(Exception):
    """The request cannot be answered for this structure."""


class NotConvergedError(ModelError):
    """The network is not accurate enough to publish or to answer."""
