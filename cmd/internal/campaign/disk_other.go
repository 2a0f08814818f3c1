//go:build !linux

package main

import "errors"

type disk struct{}

func mountDisk(string) (*disk, error) { return nil, errors.ErrUnsupported }

func (*disk) fill(int64) error { return errors.ErrUnsupported }
func (*disk) makeRoom() error  { return errors.ErrUnsupported }
func (*disk) unmount()         {}
