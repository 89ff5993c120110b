# Build it with: rpmbuild -tb profrun-VERSION.tar.gz
Name:           profrun
Version:        0.2.0
Release:        1%{?dist}
Summary:        Time, profile and compare native programs
# libiberty's demangler (LGPL) and valgrind's core (GPL) are linked statically.
License:        MIT AND LGPL-2.1-or-later AND GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc make gawk
BuildRequires:  binutils-devel uthash-devel valgrind-devel
BuildRequires:  pkgconfig(cunit) pkgconfig(json-c) >= 0.15 pkgconfig(yaml-0.1)
BuildRequires:  pkgconfig(libdw) pkgconfig(libelf) pkgconfig(libunwind) pkgconfig(libseccomp) >= 2.5
BuildRequires:  pkgconfig(libdeflate) pkgconfig(liblzma) pkgconfig(libzstd) pkgconfig(zlib)
# libunwind and libdebuginfod are opened at run time, so rpm does not find them by itself.
Requires:       libunwind
Recommends:     heaptrack valgrind
Suggests:       elfutils-debuginfod-client git-core

%description
profrun times the workloads of a YAML catalog, runs each under the profilers
that it names, and compares builds with paired statistics. This package also
has the headers for writing a lane.

%prep
%autosetup

%build
%configure --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install

# The scenario tests need profilers, a browser and more of the kernel than a build host gives.
%check
%make_build check scenario_tests= fuzz_targets=

%files
%license LICENSE
%{_bindir}/profrun
%{_libdir}/profrun/
%{_libdir}/pkgconfig/profrun.pc
%{_libexecdir}/profrun/
%{_includedir}/profrun/
%{_datadir}/profrun/
%{_datadir}/bash-completion/
%{_datadir}/zsh/
%{_docdir}/%{name}/
%{_mandir}/man[1357]/profrun*

%changelog
* Tue Dec 29 2026 The profrun authors <profrun@profrun.example> - 0.2.0-1
- First RPM package.
