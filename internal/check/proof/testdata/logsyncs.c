// Preloaded into a server, this logs the inode, time and size of each file that it syncs to $SYNC_LOG.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int sync_and_log(const char *name, int fd) {
	struct stat file;
	int known = fstat(fd, &file) == 0;
	int result = ((int (*)(int))dlsym(RTLD_NEXT, name))(fd);
	if (result == 0 && known) {
		int log = open(getenv("SYNC_LOG"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
		dprintf(log, "%lu %ld.%ld %ld\n", file.st_ino, file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_size);
		close(log);
	}
	return result;
}

int fsync(int fd) { return sync_and_log("fsync", fd); }
int fdatasync(int fd) { return sync_and_log("fdatasync", fd); }
