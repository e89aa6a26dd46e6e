"""The steps from file to file that the workflow and the command line share."""
