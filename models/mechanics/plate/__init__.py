"""A thin plate, solved by the Ritz method on tanh features and checked by finite elements."""
