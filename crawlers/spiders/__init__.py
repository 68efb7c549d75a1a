"""One module a platform. A spider only says where the comments are and what they hold."""
