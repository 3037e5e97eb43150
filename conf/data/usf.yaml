# The paper's data, from the directory in JAXWALK_DATA or downloaded once.
name: usf
