"""What both packages need from the machine: compiling, threads, clusters, files and memory."""
