"""How a structure deforms and vibrates. Only this folder knows one kind from another."""
