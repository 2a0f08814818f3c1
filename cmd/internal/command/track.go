package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/catalogue"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream"
)

func trackCommand() *cobra.Command {
	var title, file string
	command := &cobra.Command{
		Use:   "track ID...",
		Short: "Add videos to the catalogue, with titles",
		Long: `Add videos to the catalogue. A tracked video is listed even with no views, shows
its title, and has a live counter of its own. Its past views count.

A video may be given by its id, by the URL or path of its file or manifest, or by
its file name if no other video has that.`,
		Example: "  viewtally track /vod/ocean --title \"The Ocean\"\n  viewtally track --file videos.csv",
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case (file == "") == (len(args) == 0):
				return errors.New("give either ids or --file")
			case title != "" && len(args) != 1:
				return errors.New("--title is for one id; use --file for several")
			}
			return nil
		},
	}
	command.Flags().StringVar(&title, "title", "", "the video's `TITLE`")
	command.Flags().StringVar(&file, "file", "", "`CSV` with the columns video and title")
	return withHub(command, func(s *session) (err error) {
		videos := videosOf(s.args, title)
		if file != "" {
			if videos, err = catalogue.ReadFile(file); err != nil {
				return err
			}
		}
		return changeCatalogue(s, api.TrackSubject, videos, "Added or changed")
	})
}

func untrackCommand() *cobra.Command {
	return withHub(&cobra.Command{Use: "untrack ID...", Short: "Take videos out of the catalogue; their events stay", Args: cli.MatchUse},
		func(s *session) error { return changeCatalogue(s, api.UntrackSubject, videosOf(s.args, ""), "Removed") })
}

func videosOf(ids []string, title string) (videos []api.Tracked) {
	for _, id := range ids {
		videos = append(videos, api.Tracked{Video: id, Title: title})
	}
	return videos
}

func changeCatalogue(s *session, subject string, videos []api.Tracked, done string) error {
	var total api.Catalogue
	for len(videos) > 0 {
		n := fitting(videos)
		reply, err := api.Call[api.Catalogue](s.ctx, s.Client, subject, api.TrackRequest{Videos: videos[:n]})
		if err != nil {
			return err
		}
		for _, found := range reply.Found {
			if err := say(s.Command, "%s is the video %s.", text.Printable(found.Given), text.Printable(found.Video)); err != nil {
				return err
			}
		}
		total, videos = api.Catalogue{Changed: total.Changed + reply.Changed, Tracked: reply.Tracked}, videos[n:]
	}
	return say(s.Command, "%s %s; the catalogue has %s.", done, text.Plural(int64(total.Changed), "video"), text.Count(int64(total.Tracked)))
}

// fitting returns how many of the videos surely fit in one request.
func fitting(videos []api.Tracked) int {
	const escaped, framing = 6, 32 // the most that JSON makes of a byte, and adds to an entry
	size := 0
	for n, video := range videos {
		if size += escaped*(len(video.Video)+len(video.Title)) + framing; size > jetstream.MaxPayload && n > 0 {
			return n
		}
	}
	return len(videos)
}
