"""The methods of `Inbox`, by topic. Each imports the module that does its work."""
