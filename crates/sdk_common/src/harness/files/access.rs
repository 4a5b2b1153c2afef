//! Replacing a file without giving anyone more access to it than they had.

use std::fs::File;
use std::io;
use std::path::Path;

/// Gives the `new` file the owner, the group, the mode and the access control list of `old`.
#[cfg(unix)]
pub fn copy(old: &File, new: &File) -> io::Result<()> {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    // Only root can change a file's owner. Other users can only set one of their own groups.
    let wanted = old.metadata()?;
    let _ = fchown(new, Some(wanted.uid()), Some(wanted.gid()))
        .or_else(|_| fchown(new, None, Some(wanted.gid())));
    if new.metadata()?.gid() != wanted.gid() {
        // The old permissions would now apply to different users, so only the owner's are kept.
        return new.set_permissions(Permissions::from_mode(wanted.mode() & 0o700));
    }
    copy_list(old, new)?;
    new.set_permissions(Permissions::from_mode(wanted.mode() & 0o777))
}

/// On Windows, [`rename`] does this work.
#[cfg(not(unix))]
pub fn copy(_old: &File, _new: &File) -> io::Result<()> {
    Ok(())
}

/// Linux keeps an access control list in an extended attribute. The new file may have inherited a
/// list from its folder, which must go if the old file had none.
#[cfg(all(unix, not(target_vendor = "apple")))]
fn copy_list(old: &File, new: &File) -> io::Result<()> {
    use xattr::FileExt;
    for name in ["system.posix_acl_access", "system.nfs4_acl"] {
        let list_of = |file: &File| match file.get_xattr(name) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(None),
            other => other,
        };
        match (list_of(old)?, list_of(new)?) {
            (Some(list), _) => new.set_xattr(name, &list)?,
            (None, Some(_)) => new.remove_xattr(name)?,
            (None, None) => {}
        }
    }
    Ok(())
}

#[cfg(target_vendor = "apple")]
fn copy_list(old: &File, new: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    let (from, to, no_state) = (old.as_raw_fd(), new.as_raw_fd(), std::ptr::null_mut());
    // SAFETY: both descriptors are open, and the state may be null.
    let status = unsafe { libc::fcopyfile(from, to, no_state, libc::COPYFILE_ACL) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Moves the file `new` to `destination`. On Windows, it takes over the access control list of any
/// file that was there.
pub fn rename(new: &Path, destination: &Path) -> io::Result<()> {
    #[cfg(windows)]
    if destination.exists() {
        use std::os::windows::ffi::OsStrExt;
        use windows_sys::Win32::Storage::FileSystem::ReplaceFileW;
        let wide = |path: &Path| Vec::from_iter(path.as_os_str().encode_wide().chain([0]));
        let (old, new, none) = (wide(destination), wide(new), std::ptr::null());
        // SAFETY: both names end in a zero, and the other pointers may be null.
        let done =
            unsafe { ReplaceFileW(old.as_ptr(), new.as_ptr(), std::ptr::null(), 0, none, none) };
        return if done != 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    }
    std::fs::rename(new, destination)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    const LIST: &str = "system.posix_acl_access";

    /// A list that lets the owner and user 12345 read and write, and nobody else.
    fn list() -> Vec<u8> {
        let entries =
            [(1_u16, 6_u16, -1), (2, 6, 12_345), (4, 0, -1), (16, 6, -1), (32, 0, -1_i32)];
        let bytes = |(tag, rights, id): (u16, u16, i32)| {
            [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
        };
        [vec![2, 0, 0, 0], entries.map(bytes).concat()].concat()
    }

    #[test]
    fn a_replaced_file_has_its_own_list_and_not_its_folders() {
        let folder = tempfile::tempdir().unwrap();
        let [listed, plain] = ["listed", "plain"].map(|name| folder.path().join(name));
        fs::write(&listed, "old").and_then(|()| fs::write(&plain, "old")).unwrap();
        xattr::set(&listed, LIST, &list()).unwrap();
        xattr::set(folder.path(), "system.posix_acl_default", &list()).unwrap();
        for (path, expected) in [(listed, Some(list())), (plain, None)] {
            crate::harness::files::write(&path, "new").unwrap();
            assert_eq!(xattr::get(&path, LIST).unwrap(), expected);
        }
    }
}
