package testrig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Generation says which installed RabbitMQ and MySQL to run.
type Generation string

const (
	// Conda is RabbitMQ 4.2 and MySQL 8.4 from conda-forge, in [CacheDir].
	Conda Generation = "conda"
	// Oldest and Newest are the ends of what conda-forge has. .ci/install gives their versions.
	Oldest Generation = "oldest"
	Newest Generation = "newest"
	// System is the system's own servers: on Debian 12, RabbitMQ 3.10 and MariaDB 10.11.
	System Generation = "system"
)

// CacheDir holds the servers and tools that the project's scripts install.
func CacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "jmsg")
}

// programs are the executables of a generation.
type programs struct {
	rabbitDir string // holds rabbitmq-server and rabbitmqctl
	epmd      string
	mysqld    string
	installDB string // MariaDB only: MySQL makes its own data folder
}

// findPrograms locates the generation that JMSG_TEST_SERVERS names or, if it
// names none, the first that is installed.
func findPrograms() (programs, error) {
	switch generation := Generation(os.Getenv(envServers)); generation {
	case Conda:
		return condaPrograms(Conda, "rabbitmq", "mysql")
	case Oldest:
		return condaPrograms(Oldest, "rabbitmq-oldest", "mysql-oldest")
	case Newest:
		return condaPrograms(Newest, "rabbitmq", "mysql-newest")
	case System:
		return systemPrograms()
	case "":
		if found, err := condaPrograms(Conda, "rabbitmq", "mysql"); err == nil {
			return found, nil
		}
		return systemPrograms()
	default:
		return programs{}, fmt.Errorf("%s is %q: use %q, %q, %q or %q", envServers, generation, Conda, System, Oldest, Newest)
	}
}

func condaPrograms(generation Generation, rabbitFolder, mysqlFolder string) (programs, error) {
	rabbit := filepath.Join(CacheDir(), rabbitFolder)
	// The scripts in bin are wrappers that change the working directory and HOME.
	server := firstProgram(filepath.Join(rabbit, "lib", "rabbitmq", "sbin", "rabbitmq-server"))
	found := programs{
		rabbitDir: filepath.Dir(server),
		epmd:      firstProgram(filepath.Join(rabbit, "bin", "epmd")),
		mysqld:    firstProgram(filepath.Join(CacheDir(), mysqlFolder, "bin", "mysqld")),
	}
	if server == "" || found.epmd == "" || found.mysqld == "" {
		return found, fmt.Errorf("RabbitMQ and MySQL are not in %s: run .ci/install %s", CacheDir(), generation)
	}
	return found, nil
}

func systemPrograms() (programs, error) {
	// Debian's script on the PATH changes to the rabbitmq user; the one behind it does not.
	server := firstProgram("/usr/lib/rabbitmq/bin/rabbitmq-server", "rabbitmq-server")
	mariadb := firstProgram("mariadbd", "/usr/sbin/mariadbd")
	found := programs{
		rabbitDir: filepath.Dir(server),
		epmd:      firstProgram("epmd"),
		mysqld:    cmp.Or(mariadb, firstProgram("mysqld", "/usr/sbin/mysqld")),
	}
	if mariadb != "" {
		found.installDB = "mariadb-install-db"
	}
	if server == "" || found.epmd == "" || found.mysqld == "" {
		return found, fmt.Errorf("the system lacks RabbitMQ, or MySQL or MariaDB: run .ci/install system")
	}
	return found, nil
}

// firstProgram is the path of the first candidate that can be run, or empty.
func firstProgram(candidates ...string) string {
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}
