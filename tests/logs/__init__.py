"""The guards of the logs, against a store, a member or a thief who changes one thing."""
