package copies

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
)

// A listing's file is listingHeader, a record for each entry, and a checksum of it all. A record has a fixed part, which
// ends with the lengths of the path and the libraries, and then those two. Each copy reads one, and gob is several times slower.
const (
	listingHeader = "detoks listing 1\n"
	stampSize     = 36
	recordSize    = 2*stampSize + 9
)

const (
	sharedFlag = 1 << iota
	movedFlag
)

var byteOrder = binary.LittleEndian

// readListing returns an empty listing for one that is missing or damaged, so that the folder is filled again.
func readListing(file string) listing {
	data, _ := os.ReadFile(file)
	if !bytes.HasPrefix(data, []byte(listingHeader)) {
		return listing{}
	}
	end := len(data) - crc32.Size
	if end < len(listingHeader) || crc32.ChecksumIEEE(data[:end]) != byteOrder.Uint32(data[end:]) {
		return listing{}
	}
	records := data[len(listingHeader):end]
	l := make(listing, 0, len(records)/recordSize)
	for len(records) >= recordSize {
		fixed, text := records[2*stampSize:], records[recordSize:]
		pathEnd := int(byteOrder.Uint32(fixed[1:]))
		librariesEnd := pathEnd + int(byteOrder.Uint32(fixed[5:]))
		if librariesEnd > len(text) {
			return listing{}
		}
		l = append(l, entry{
			Path: string(text[:pathEnd]), Source: decodeStamp(records), Own: decodeStamp(records[stampSize:]),
			Shared: fixed[0]&sharedFlag != 0, Moved: fixed[0]&movedFlag != 0, Libraries: string(text[pathEnd:librariesEnd]),
		})
		records = text[librariesEnd:]
	}
	return l
}

func decodeStamp(data []byte) Stamp {
	return Stamp{
		Mode: fs.FileMode(byteOrder.Uint32(data)), Size: int64(byteOrder.Uint64(data[4:])),
		Modified: int64(byteOrder.Uint64(data[12:])), Changed: int64(byteOrder.Uint64(data[20:])), Inode: byteOrder.Uint64(data[28:]),
	}
}

func (s Stamp) appendTo(data []byte) []byte {
	data = byteOrder.AppendUint32(data, uint32(s.Mode))
	data = byteOrder.AppendUint64(data, uint64(s.Size))
	data = byteOrder.AppendUint64(data, uint64(s.Modified))
	data = byteOrder.AppendUint64(data, uint64(s.Changed))
	return byteOrder.AppendUint64(data, s.Inode)
}

func (e *entry) appendTo(data []byte) []byte {
	var flags byte
	if e.Shared {
		flags |= sharedFlag
	}
	if e.Moved {
		flags |= movedFlag
	}
	data = append(e.Own.appendTo(e.Source.appendTo(data)), flags)
	data = byteOrder.AppendUint32(data, uint32(len(e.Path)))
	data = byteOrder.AppendUint32(data, uint32(len(e.Libraries)))
	return append(append(data, e.Path...), e.Libraries...)
}

func (l listing) save(file string) error {
	target, err := os.Create(file + ".new")
	if err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	out := bufio.NewWriterSize(io.MultiWriter(target, sum), 64<<10)
	_, _ = out.WriteString(listingHeader) // Flush reports an error in any write
	for i := range l {
		_, _ = out.Write(l[i].appendTo(out.AvailableBuffer()))
	}
	if err := errors.Join(out.Flush(), binary.Write(target, byteOrder, sum.Sum32()), target.Close()); err != nil {
		return err
	}
	// ext4 writes a file out at once when it is renamed over another.
	_ = os.Remove(file)
	return os.Rename(target.Name(), file)
}
