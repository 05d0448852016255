package secrets_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/secrets"
	"github.com/jmsg-relay/jmsg/model"
)

// folderWith takes content that starts with an arrow for the target of a link.
func folderWith(t *testing.T, files map[string]string) (*secrets.Folder, string) {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	folder, err := secrets.Open(dir)
	require.NoError(t, err)
	return folder, dir
}

func TestATeamReadsOnlyItsOwnFolder(t *testing.T) {
	folder, dir := folderWith(t, map[string]string{
		"key": "admins\n", "shop/key": "\uFEFFshop\r\n", "billing/key": "billing", "billing/own": "billing", "shop/out": "->../billing/key",
		"shop/empty": " \n", "shop/large": strings.Repeat("a", model.MaxCellBytes+1), "shop/binary": "\xff\xfe", "shop/folder/key": "a",
	})
	for team, want := range map[string]string{"": "admins", "shop": "shop", "billing": "billing"} {
		value, err := folder.Read(team, "key")
		require.NoError(t, err)
		assert.Equal(t, want, value)
	}
	for _, c := range [][3]string{
		{"shop", "own", "is not in secrets-dir/shop"}, {"other", "key", "is not in secrets-dir/other"}, {"", "own", "is not in secrets-dir"},
		{"shop", "../billing/key", "escapes"}, {"shop", "../key", "escapes"}, {"shop", "out", "escapes"},
		{"..", "key", "not fit"}, {".", "key", "not fit"}, {"shop/../billing", "key", "not fit"}, {"key", "key", "cannot be read"},
		{"shop", "empty", "is empty"}, {"shop", "large", "limit"}, {"shop", "binary", "not UTF-8"}, {"shop", "folder", "not a plain file"},
	} {
		_, err := folder.Read(c[0], c[1])
		require.ErrorContains(t, err, c[2], c)
		assert.NotContains(t, err.Error(), dir)
	}
}

func TestARotationAsKubernetesMakesItIsNoticed(t *testing.T) {
	folder, dir := folderWith(t, map[string]string{
		"..1/key": "a1", "..1/shop/key": "s1", "..2/key": "a2", "..2/shop/key": "s2",
		"..data": "->..1", "..data_tmp": "->..2", "key": "->..data/key", "shop": "->..data/shop",
	})
	values := func() (both string) {
		folder.Use(func(read model.SecretReader) {
			admins, _ := read("", "key")
			shop, _ := read("shop", "key")
			both = admins + shop
		})
		return both
	}
	assert.Equal(t, "a1s1", values())
	assert.False(t, folder.Refresh())
	require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	assert.True(t, folder.Refresh())
	assert.Equal(t, "a2s2", values())

	folder.Use(func(model.SecretReader) {})
	require.NoError(t, os.Remove(filepath.Join(dir, "key")))
	assert.False(t, folder.Refresh(), "a file that is no longer in use")
}

func TestAFolderThatIsNotThereIsRefused(t *testing.T) {
	_, err := secrets.Open(filepath.Join(t.TempDir(), "typo"))
	require.ErrorContains(t, err, "secrets-dir")
	none, err := secrets.Open("")
	require.NoError(t, err)
	_, err = none.Read("", "key")
	assert.ErrorContains(t, err, "has no secrets-dir")
}
